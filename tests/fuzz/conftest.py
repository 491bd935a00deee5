import psutil
import pytest

HEADROOM = 512 << 20


@pytest.fixture(autouse=True)
def memory_cap():
    """Input that makes a parser allocate without bound ends in a MemoryError, on Linux."""
    if not psutil.LINUX:
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + HEADROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)
