packages:
  - local: ../..   # elsewhere: `git:` with the address of this repository, and a `revision:`
