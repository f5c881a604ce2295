from kinegrove.firmware_runner.video.frame_rate import RateCheck


def test_a_camera_that_slows_down_is_warned_of_once_and_an_outage_is_not(capsys):
    check = RateCheck()
    for number in range(1000):
        check.see(number, number / 25 + 600 * (number >= 400), number == 400)
    assert capsys.readouterr().err == ""
    for number in range(300):
        check.see(1000 + number, 640 + number / 4, False)
    assert capsys.readouterr().err.count("quick actions may be missed") == 1
