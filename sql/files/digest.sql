select count(*), sum(hash(frame)) from frame
