import pytest


@pytest.fixture
def written(tmp_path):
    """Write text or bytes to a file of that name, and give its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
