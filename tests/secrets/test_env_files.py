"""What a suite can read in a .env file does not reach the evidence, whichever part of it is printed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.secrets.env_files import values_in
from gate.secrets.redaction import Redactor
from tests.support.repo import random_text

WORD = random_text(14)


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        (f"DB=pg://app:{WORD}@db/app", WORD),
        (f"DB=pg://app:{WORD[:7]}%2F{WORD[7:]}@db/app", f"{WORD[:7]}/{WORD[7:]}"),
        (f"DB=pg://app:{WORD[:5]}@/{WORD[5:]}@db/app", f"{WORD[:5]}@/{WORD[5:]}"),
        (f"DB=pg://a:first1@x,pg://b:{WORD}@y", WORD),
        (f"DB=pg://db/app?user=a&password={WORD}&ssl=1", WORD),
        (f"DB=app:{WORD}@tcp(db)/app", WORD),
        (f'DB="Server=db;Pwd=an {WORD};Pooling=no"', f"an {WORD}"),
        (f"DSN=https://{WORD * 2}@errors.test/1", WORD * 2),
        (f"""LOGIN='{{"user": "a", "password": "{WORD}"}}'""", WORD),
        (f'export MAIL="an {WORD}" # for the relay', f"an {WORD}"),
        (f'MAIL="an\\t{WORD}"', f"an\\t{WORD}"),
        (f'MAIL="an! {WORD}"', f"an! {WORD[:4]}...{WORD[-7:]}"),
        (f"MAIL: an {WORD}", f"an {WORD}"),
        ("DB_PASSWORD=swordfish", "swordfish"),
    ],
)
def test_a_password_is_redacted_in_the_form_that_a_program_uses(line, printed):
    redactor = Redactor(values_in(f"DEBUG=true\r\nUSE_AUTH=true\r\n{line}\r\n"))

    assert redactor.text(f"login('app', '{printed}', 'true')") == "login('app', '[REDACTED]', 'true')"


@given(st.text("A_=:'\"\\ #\n@/$é"), st.sampled_from(["", "'", '"']))
def test_a_value_is_found_whatever_follows_it(rest, quote):
    assert f"an {WORD}" in values_in(f"MAIL={quote}an {WORD}{quote}\n{rest}")


def test_env_files_in_a_borrowed_folder_are_kept_out_of_the_log(repo):
    repo.write({".gitignore": "local/\n", "local/db.env": f"DB=pg://app:{WORD}@db/app\n"})
    repo.set_policy("[tests]\nborrow = ['local/']\ncommand = 'cut -d: -f3 local/db.env | cut -d@ -f1; false'")

    outcome = repo.run("--only", "tests")

    assert "[REDACTED]" in outcome.stdout
    assert WORD not in outcome.stdout + outcome.stderr + repo.stored_bytes().decode()
