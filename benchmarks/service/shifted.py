"""The `trackstop` command, with a clock that jumps two days ahead on each SIGUSR1."""

import signal

from trackstop.experiments.schemas import clock

jumps, true_time = [], clock.system_clock
clock.system_clock = lambda: true_time() + 2 * clock.DAY * len(jumps)

if __name__ == "__main__":
    from trackstop.cli import main

    signal.signal(signal.SIGUSR1, lambda *_: jumps.append(1))
    main()
