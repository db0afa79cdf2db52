; A default for an `Option` swallows nothing. The usual sources of one are left out, to spare a run. For the others,
; the closure's parameter keeps the trial from compiling.
((call_expression
  function: (field_expression
    value: (call_expression function: (_) @source)
    field: (field_identifier) @replaced @method)
  arguments: (arguments) @replaced @result) @handler
  (#match? @method "^unwrap_or(_default|_else)?$")
  (#not-match? @source "[.](ok|get|first|last|next|nth|max|min|pop|take|copied|cloned|map|and_then|as_[a-z]+)$")
  (#not-match? @source "[.](r?find|position|checked|strip|partial|max|min|split)[a-z_]*$")
  (#set! with "unwrap_or_else(|_| panic!(\"not swallowed\"))"))

((call_expression
  function: (field_expression
    value: (call_expression function: (field_expression field: (_) @source))
    field: (field_identifier) @replaced @method)
  arguments: (arguments) @replaced @result) @handler
  (#match? @method "^unwrap_or(_default|_else)?$")
  (#eq? @source "ok")
  (#set! with "unwrap()"))

((call_expression
  function: (field_expression field: (field_identifier) @replaced @method)
  arguments: (arguments) @replaced @result) @handler
  (#match? @method "^or(_else)?$")
  (#match? @result "Ok[(]")
  (#set! with "map(|value| value)"))

((match_arm pattern: (match_pattern) @pattern value: (_) @replaced @result) @handler
  (#match? @pattern "^Err[(](_?[a-z_]*|[.][.])[)]$")
  (#set! with "{ panic!(\"not swallowed\") }"))

((let_declaration pattern: (_) @pattern alternative: (block) @replaced @result) @handler
  (#match? @pattern "^Ok[(]")
  (#set! with "{ panic!(\"not swallowed\") }"))
