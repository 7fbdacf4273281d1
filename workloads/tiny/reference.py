import random

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    return Case(generator.randbytes(64), 1)
