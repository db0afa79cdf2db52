((catch_clause body: (statement_block "{" @after) @result) @handler
  (#set! with " throw new Error('not swallowed');"))

((call_expression
  function: (member_expression property: (_) @method)
  arguments: (arguments . [(arrow_function body: (_) @result) (function_expression body: (_) @result)] @replaced @handler))
  (#eq? @method "catch")
  (#set! with "(error) => { throw error; }"))
