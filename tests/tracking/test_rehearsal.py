"""A kernel that the warm-up misses would be compiled in mid-run, and a live camera would shed frames meanwhile."""

import subprocess
import sys
import threading
from pathlib import Path

from filelock import FileLock

from tracker.compiled import _one_process_at_a_time

PROGRAM = """
import sys
from numba.core.dispatcher import Dispatcher
from tests.tracking.driving import simulate, track
from tracker.simulate.render import Conditions, Sun
from tracker.simulate.scenery import Pole
from tracker.simulate.scenes import passing
from tracker.tracking.tracker import warm_up

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("tracker.")]
    kernels = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, str(signature)) for kernel in kernels for signature in kernel.signatures}

actors = [passing("van", 2, colour="white"), passing("saloon", 3), passing("truck", 3, lane=-1)]
simulation = simulate(actors, 5, conditions=Conditions(Sun(270, 25), shake_px=2, rain=0.5), props=[Pole(0, -8)])
frames = list(simulation.frames())
warm_up()
rehearsed = loaded()
assert track(simulation, frames)
print(sorted(loaded() - rehearsed))
"""


def test_the_warm_up_reaches_every_kernel_that_tracking_calls():
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=root, text=True).strip() == "[]"


def test_a_kernel_is_not_compiled_while_another_process_has_its_lock(tmp_path):
    lock_path, compiled = tmp_path / "kernel.lock", threading.Event()
    load = threading.Thread(target=_one_process_at_a_time(lambda _: compiled.set(), lock_path), args=[()])
    with FileLock(lock_path):
        load.start()
        assert not compiled.wait(0.2)
    load.join()
    assert compiled.is_set()
