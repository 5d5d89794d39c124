from types import SimpleNamespace

import pytest

from tidings_cli.main import main


@pytest.fixture
def tidings(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert bool(ended.value.code) == fails, out + err
        return SimpleNamespace(out=out, err=err)

    return run
