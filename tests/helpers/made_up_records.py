"""Records for the report's tests. No figure here is a measurement."""

HISTOGRAM = {
    "unit": "ns",
    "threshold": 60.0,
    "hit": {"16": 90, "17": 10},
    "miss": {"104": 99, "900": 1},
    "attack": {"16": 16, "104": 4000},
}


def record(command, settings=None, **fields):
    settings = settings or {}
    core = {"rob_entries": 320, "fence_latency_cycles": 20, "width": 8}
    core |= {key.removeprefix("core."): value for key, value in settings.items()}
    return {
        "format": 1,
        "command": command,
        "status": "ok",
        "error": None,
        "engine": "builtin",
        "machine": "armv85",
        "isa": "arm64",
        "mitigation": "none",
        "seed": 1,
        "knock_out": False,
        "barrier": None,
        "settings": settings,
        "approximations": [],
        "resolved_machine": {"core": core},
    } | fields


def leaked(settings=None, **fields):
    usual = {"poc": "pht", "verdict": "leaked", "bytes_recovered": 16, "bytes_total": 16}
    return record("leak", settings, **usual | {"reload_histogram": HISTOGRAM} | fields)


def timed(fence, cycles, settings=None, **fields):
    settings = {"core.fence_latency_cycles": fence} | (settings or {})
    return record("bench", settings, **{"workload": "stack", "cycles_per_run": cycles} | fields)


def windowed(rob, instructions, **fields):
    usual = {"trigger": "pht", "padding": "nop", "limited_by": "rob"}
    usual["window_instructions"] = instructions
    return record("window", {"core.rob_entries": rob}, **usual | fields)
