"""Which of a command's words name the files that it writes."""

import pytest

from onward.evidence.audits import audit_session
from onward.sessions.locating import by_content
from onward.sessions.reader import SessionReader
from tests.rig.transcripts import claude_shell, save

WRITTEN = {
    "sed -i -e '/a/d' -e '/b/d' f": "f",
    "sed -e /a/d -i -e /b/d f g": "f g",
    "sed -i -ne /a/p -Ee /b/p f": "f",
    "sed --in-place=.bak --expression /a/d --expression=/b/d --file /s.sed f": "f",
    "sed -i -e/a/d f": "f",
    "sed -i -l 80 /a/d f": "f",
    "sed -i '' -e /a/d -e /b/d f": "f",
    "sed -i .bak /a/d f": "f",
    "sed -i.bak /a/d f": "f",
    "sed -e /a/d -i .env f": ".env f",
    "sed -i .env -e /a/d": ".env",
    "sed -n -e/i/p f": "",
    "perl -pi -e '/a/ and next;' -e '/b/' f": "f",
    "perl -I /lib -Mstrict -0pi.bak -E /a/ f": "f",
    "perl -Mstrict -ne /a/ f": "",
    "perl script.pl -i f": "",
    "touch -r /a -r /b --date today -cr /c f": "f",
    "mkdir -pm 700 --mode 700 700": "700",
    "cp -rt d /a /b": "d",
    "cp /a f --suffix .old": "f",
    "mv --target-directory=d -S .old f": "f d",
    "ln -s /etc/hosts": "hosts",
    "/bin/rm -f -- -f": "-f",
}


@pytest.mark.parametrize(("line", "files"), WRITTEN.items())
def test_an_option_s_value_is_no_file(tmp_path, line, files):
    reader = SessionReader(*by_content(save(tmp_path / "session.jsonl", claude_shell(line))))

    written = audit_session(reader, with_timeline=False).files_written

    assert written == [f"/app/{name}" for name in files.split()]
