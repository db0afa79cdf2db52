"""What GitHub offers only through GraphQL: threads, resolving them, and marking a draft ready."""

from collections.abc import Iterator
from typing import Any

from gate.core.nested import dig
from gate.forges.answers import login, moment, reads_answer
from gate.forges.protocol import AccessDenied, Comment, NotFound, RateLimited, Rejected, Thread
from gate.forges.refusals import limit_seconds
from gate.forges.transport import MOST_PAGES, Transport, unusable

_COMMENTS = """
fragment page on PullRequestReviewCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes { fullDatabaseId body createdAt url state author { __typename login } }
}"""
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        id path originalLine diffSide isResolved resolvedBy { login }
        opening: comments(first: 1) { nodes {
          originalCommit { oid }
          reactions(content: THUMBS_DOWN, first: 100) { nodes { user { login } } }
        } }
        comments(first: 50) { ...page }
      }
    }
  } }
}"""
_MORE_COMMENTS = """
query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...page } } }
}"""
VIEWER = "query { viewer { login } }"
RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"
MARK_READY = """
mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"""
_ERRORS = {"FORBIDDEN": (AccessDenied, 403), "INSUFFICIENT_SCOPES": (AccessDenied, 403), "NOT_FOUND": (NotFound, 404)}


class GraphQl:
    def __init__(self, rest_api: str, token: str) -> None:
        self._http = Transport(rest_api.removesuffix("/v3"), token)

    def ask(self, query: str, **variables: object) -> Any:
        """It may be sent twice."""

        def attempt() -> Any:
            answer, response = self._http.once("POST", "/graphql", {"query": query, "variables": variables})
            if not isinstance(errors := dig(answer, "errors"), list) or not errors:
                return dig(answer, "data")
            kind, said = str(dig(errors[0], "type")), self._http.without_token(str(dig(errors[0], "message")))[:500]
            if kind.startswith("RATE_LIMIT"):
                raise RateLimited("a GraphQL request", limit_seconds(response.headers))
            next_step = "Check the pull request's number, and give the token write access to it and to the contents."
            error_type, status = _ERRORS.get(kind, (Rejected, 422))
            raise error_type(f"GitHub refused: {said.rstrip('.')}.", next_step, status)

        return self._http.retried(attempt)

    @reads_answer
    def threads(self, repository: str, number: int) -> list[Thread]:
        owner, name = repository.split("/")
        way = ("repository", "pullRequest", "reviewThreads")
        nodes = self._nodes(_THREADS + _COMMENTS, way, None, owner=owner, name=name, number=number)
        return [thread for thread in map(self._thread, nodes) if thread.comments]

    def _thread(self, node: Any) -> Thread:
        items = self._nodes(_MORE_COMMENTS + _COMMENTS, ("node", "comments"), node["comments"], id=node["id"])
        opening = next(iter(node["opening"]["nodes"]), None)
        return Thread(
            path=node["path"],
            line=node["originalLine"] if node["diffSide"] == "RIGHT" else None,
            commit=dig(opening, "originalCommit", "oid") or "",
            comments=tuple(_comment(item) for item in items if item["state"] != "PENDING"),
            is_resolved=node["isResolved"],
            resolved_by=dig(node, "resolvedBy", "login"),
            thumbs_down=tuple(login(dig(each, "user")) for each in dig(opening, "reactions", "nodes") or ()),
            handle=node["id"],
        )

    def _nodes(self, query: str, way: tuple[str, ...], page: Any, **variables: object) -> Iterator[Any]:
        page = page or dig(self.ask(query, **variables), *way)
        for _ in range(MOST_PAGES):
            yield from filter(None, page["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return
            page = dig(self.ask(query, **variables, after=page["pageInfo"]["endCursor"]), *way)
        raise unusable(f"the threads fill over {MOST_PAGES:,} pages")


def bot_login(name: str) -> str:
    """As REST spells it. Without the ending it could be a person's."""
    return f"{name.removesuffix('[bot]')}[bot]"


def _comment(item: Any) -> Comment:
    author = login(item["author"])
    author = bot_login(author) if dig(item, "author", "__typename") == "Bot" else author
    return Comment(int(item["fullDatabaseId"]), author, item["body"], moment(item["createdAt"]), item["url"])
