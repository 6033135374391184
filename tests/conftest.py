from checkout import import_checkout

import_checkout()


def pytest_addoption(parser):
    parser.addoption("--every-combination", action="store_true", help="run each case with every algorithm")
