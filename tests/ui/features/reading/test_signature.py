from tests.cli.test_wrappers import payload


def test_a_bar_says_that_a_signature_breaks_for_as_long_as_there_are_edits(rig):
    rig.open(payload())
    assert not rig.bar("signature")
    rig.go("partitions[0].partition_name")
    rig.enter("vendor")
    assert "breaks the payload's signatures" in rig.bar("signature").label.text()
    rig.press("Ctrl+Z")
    assert not rig.bar("signature")
