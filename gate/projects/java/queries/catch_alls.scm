; The `if (true)` keeps the compiler from calling the rest of the block unreachable.
((catch_clause (catch_formal_parameter (catch_type) @type) body: (block "{" @after) @result) @handler
  (#match? @type "(^|[ |.])(Exception|RuntimeException|Throwable)($|[ |])")
  (#set! could-name-its-error)
  (#set! with " if (true) throw new AssertionError(\"not swallowed\");"))
