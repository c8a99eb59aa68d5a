import pytest

from irdc.flow.boards import FOLDER, board_names, load_board
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.memory import Memory

Z2 = (FOLDER / "pynq-z2.toml").read_text()


def test_every_shipped_board_loads():
    assert board_names() == ["kv260", "pynq-z1", "pynq-z2", "ultra96-v2", "zcu104"]
    for board in map(load_board, board_names()):
        assert board.ff == 2 * board.lut  # A slice of either family has two flip-flops a LUT.
        assert (board.family == "xc7") == board.part.startswith("xc7z")


def test_a_new_board_is_one_file_however_it_was_saved(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(Z2.replace("= 220", "= 80"), encoding="utf-8-sig", newline="\r\n")
    assert load_board(path) == load_board("PYNQ-Z2").model_copy(update={"name": "mine", "dsp": 80})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lut =", "luts =", "lut: field required; luts: extra"),
        ('"xc7"', '"ecp5"', "family: input should be 'xc7' or 'xcup'"),
        ("= 220", "= -1", "dsp: input should be greater than 0"),
        ("= 220", "= 2 20", "is not TOML.*line 9"),
        ("bits = 64", "bits = 128", "Zynq-7000 has room for two memory ports of 64 bits"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    path = tmp_path / "mine.toml"
    path.write_text(Z2.replace(old, new))
    with pytest.raises(IrdcError, match=f"mine.toml.*{message}"):
        load_board(path)


def test_an_unknown_name_lists_the_boards():
    with pytest.raises(IrdcError, match="no board zedboard: give one of kv260, pynq-z1"):
        load_board("zedboard")


def test_a_board_file_without_memory_limits_gets_its_familys(tmp_path):
    for name in "pynq-z2", "ultra96-v2":
        path = tmp_path / f"{name}.toml"
        path.write_text((FOLDER / path.name).read_text().partition("pll_mhz")[0])
        assert load_board(path) == load_board(name)


def test_a_pynq_z2_moves_6_bytes_a_cycle_on_a_port_and_10_in_all():
    memory = load_board("pynq-z2").memory
    assert memory == Memory()  # what a bundle that states no limits is simulated with
    assert memory.port_cycles(600, 100, bits=64) == 100
    assert memory.transfer_cycles(600, 400, 100) == memory.transfer_cycles(0, 1000, 100) == 100
    assert (memory.latency_cycles(100), memory.latency_cycles(200)) == (40, 80)
