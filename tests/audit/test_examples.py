import runpy

from support import ROOT


def run(name, folder, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](folder)
    assert [path.name for path in folder.iterdir()] == [f"{name}.html"]
    return capsys.readouterr().out


def test_ore_plant_meets_each_trap(tmp_path, capsys):
    hardness, meter, sensor, controller, averages, loop, final = run("ore_plant", tmp_path, capsys).split("\n== ")[1:]
    assert "hidden confounder of feed_rate and energy" in hardness
    assert "Rejected" in meter and "meter error undone" in meter
    assert "temperature_sensor is only a stand-in" in sensor
    assert "Not rejected" in controller and "control loop" in controller
    assert "logging interval is too coarse" in averages
    assert "Not rejected" in loop and "starts after 3 steps" in loop
    assert "Not rejected" in final and "is above 8" in final


def test_light_tunnel_finds_the_shared_noise(tmp_path, capsys):
    published, mended = run("light_tunnel", tmp_path, capsys).split("\n== ")[1:]
    assert all(f"missing link between ir_{k} and vis_{k}" in published for k in (1, 2, 3))
    assert "Rejected" in published and "angle_1" in mended and "By the experiment" in mended
