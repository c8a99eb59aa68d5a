"""The rule for slices, against figures from Vivado's reports in public GitHub repositories."""

import pytest

from irdc.flow.boards import load_board
from irdc.flow.hardware import room, slices
from irdc.flow.hardware.resources import Resources
from irdc.flow.target import Target

# LUTs, flip-flops, carry cells and control sets; then the slices used, and those on the chip.
ROUTED = {
    # At commit 82fa22f, results/vivado/reports/stage37_utilization.rpt
    "bullet-del/nerf2-pynq-z2": ((50_069, 48_464, 5_704, 484), 13_296, 13_300),
    # 63cd047, review-evidence/231-r1/author/reports/ax7101-route-reports/baseline_utilization.rpt
    "kebag-logic/milan-fpga": ((48_618, 57_854, 3_203, 2_093), 15_767, 15_850),
    # 9197dae, skill/tests/vivado_export/utilization.rpt
    "chenao1230/haiyun-vision-pynq-z2": ((36_743, 39_527, 3_651, 1_768), 12_513, 13_300),
    # 2b7bf48, vivado/tier3_overlay/reports/utilization.rpt
    "hmolhem/pynq-z2-unitary-music-doa": ((24_332, 21_792, 1_459, 650), 8_467, 13_300),
}


@pytest.mark.parametrize("repository", ROUTED)
def test_the_rule_is_close_on_a_full_chip_and_low_where_there_is_room(repository):
    cells, used, total = ROUTED[repository]
    ratio = slices.needed(*cells) / used
    assert 0.95 < ratio < 1.05 if used > 0.99 * total else 0.78 < ratio < 0.9


def test_a_design_that_the_placer_refused_is_refused():
    """Xilinx's forum, thread 853933: error Place 30-487 in 4,200 slices. Carry cells unknown."""
    assert slices.needed(15_131, 2_429, 0, 91) > room.USABLE_SLICES * 4_200


def test_slices_can_run_out_before_luts_and_flip_flops():
    used = Resources(lut=38_000, ff=70_000)
    assert list(room.exceeded(used, Target(load_board("pynq-z2")))) == ["slice"]
    assert room.assess(used, Target(load_board("ultra96-v2")))["fits"]
