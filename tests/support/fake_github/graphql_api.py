"""The stand-in's GraphQL. The published schema itself validates each query and shapes each answer."""

import graphql


class Denied(Exception):
    def __init__(self, kind, message):
        super().__init__(message)
        self.kind = kind


def answer(server, schema, account, request):
    root = Root(server, account)
    result = graphql.graphql_sync(schema, request["query"], root, variable_values=request.get("variables"))
    errors = []
    for error in result.errors or ():
        assert isinstance(error.original_error, Denied), error.message
        errors.append({"type": error.original_error.kind, "message": error.message, "path": error.path})
    return {"data": result.data} | ({"errors": errors} if errors else {})


class Root:
    def __init__(self, server, account):
        self._server, self._account = server, account
        self.viewer = {"login": account.login}

    def repository(self, _, owner, name, **__):
        repo = self._server.repositories.get(f"{owner}/{name}")

        def pull_request(_, number):
            if number not in repo.pulls:
                raise Denied("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
            return {
                "reviewThreads": self._connection([self._thread(repo, each) for each in repo.pulls[number].threads])
            }

        if repo is None:
            raise Denied("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return {"pullRequest": pull_request}

    def node(self, _, id):
        return self._thread(*self._find_thread(id))

    def resolveReviewThread(self, _, input):
        self._need_contents()
        repo, thread = self._find_thread(input["threadId"])
        thread.resolver = self._account
        return {"thread": self._thread(repo, thread)}

    def markPullRequestReadyForReview(self, _, input):
        repo, pull = next((repo, pull) for repo, pull in self._pulls() if f"PR_{pull.id}" == input["pullRequestId"])
        if self._account is not pull.author:
            self._need_contents()
        pull.is_draft = False
        self._server.announce(repo, pull, "ready_for_review", self._account)
        return {"pullRequest": {"isDraft": False}}

    def _need_contents(self):
        if not (self._account.may_write and self._account.may_write_contents):
            raise Denied("FORBIDDEN", "Resource not accessible by integration")

    def _pulls(self):
        return [(repo, pull) for repo in self._server.repositories.values() for pull in repo.pulls.values()]

    def _find_thread(self, wanted):
        return next((repo, each) for repo, pull in self._pulls() for each in pull.threads if each.id == wanted)

    def _thread(self, repo, thread):
        return {
            "__typename": "PullRequestReviewThread",
            "id": thread.id,
            "path": thread.path,
            "originalLine": thread.line,
            "diffSide": thread.side,
            "isResolved": bool(thread.resolver),
            "resolvedBy": thread.resolver and {"login": thread.resolver.login},
            "comments": self._connection([self._comment(repo, thread, each) for each in thread.comments]),
        }

    def _comment(self, repo, thread, comment):
        def reactions(info, content, **paging):
            given = repo.reactions.get(comment["id"], ())
            chosen = [each for each in given if each["content"] == {"THUMBS_DOWN": "-1", "THUMBS_UP": "+1"}[content]]
            return self._connection(chosen, is_small=False)(info, **paging)

        return {
            "fullDatabaseId": str(comment["id"]),
            "body": comment["body"],
            "createdAt": comment["created_at"],
            "url": comment["html_url"],
            "state": "SUBMITTED",
            # Unlike REST, GraphQL names a bot without the ending.
            "author": {"__typename": comment["user"]["type"], "login": comment["user"]["login"].removesuffix("[bot]")},
            "originalCommit": {"oid": thread.commit},
            "reactions": reactions,
        }

    def _connection(self, items, is_small=True):
        def page(_, first, after=None, **__):
            assert 1 <= first <= 100, "a page holds 1 to 100 items"
            start = int(after or 0)
            end = start + (min(first, self._server.page_size) if is_small else first)
            return {"nodes": items[start:end], "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(end)}}

        return page
