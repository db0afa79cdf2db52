"""JavaScript's and TypeScript's part in recording and replaying calls."""
