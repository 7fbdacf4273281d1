from wrongpath.commands.profile.figures import shades


def test_a_function_is_not_new_because_a_sandbox_now_calls_it():
    cycles = {
        ("hook", "dispatcher", "program"): (0, 30),
        ("hook", "enter", "program"): (30, 0),
        ("hook", "enter", "memset"): (30, 0),
    }
    stacks = [
        {"frames": frames, "cycles_per_run": now, "baseline_cycles_per_run": before}
        for frames, (now, before) in cycles.items()
    ]
    assert shades(stacks) == {"hook": 0.75, "enter": 1, "memset": 1, "program": 0.5}
