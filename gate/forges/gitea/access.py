"""Who may write. Gitea tells only a repository's administrators, and them in part, so the rest is worked out."""

from gate.core.nested import dig
from gate.forges.answers import reads_answer
from gate.forges.protocol import ForgeError
from gate.forges.refusals import unless_refused
from gate.forges.rest import segment
from gate.forges.transport import Transport

_WRITING = ("write", "admin", "owner")


@reads_answer
def may_write(http: Transport, root: str, login: str) -> bool:
    with unless_refused(403, 404):
        # A no is not final: that answer leaves out what a team grants for the code alone, as most teams do.
        if http.get(f"{root}/collaborators/{segment(login)}/permission")["permission"] in _WRITING:
            return True
    if not any(user["login"].lower() == login.lower() for user in http.get(f"{root}/assignees")):
        return False
    # Assignees are those who may write, and also the members of an organisation's teams that only read.
    try:
        teams = http.get(f"{root}/teams")
    except ForgeError as error:
        if error.status not in (403, 404, 405):
            raise
        return error.status == 405  # The owner is a person, who has no teams.
    writing = [team for team in teams if (dig(team, "units_map", "repo.code") or team["permission"]) in _WRITING]
    if any(_is_member(http, team["id"], login) for team in writing):
        return True
    return all(_is_member(http, team["id"], login) is False for team in teams if team not in writing)


def _is_member(http: Transport, team: int, login: str) -> bool | None:
    """None when this token may not see the team."""
    with unless_refused(403, 404):
        return any(user["login"].lower() == login.lower() for user in http.pages(f"/teams/{int(team)}/members"))
    return None
