from hdps_duck.progress import log, notes


def test_a_note_is_given_once_under_each_label(caplog):
    with notes() as whole:
        for _ in range(2):
            log.warning("%s", "100%")
        with notes("Earlier: ") as part:
            log.warning("100%")
    log.warning("100%")
    assert (whole, part) == (["100%", "Earlier: 100%"], ["100%"])
    assert caplog.messages == [*whole, "100%"]
