; Mockito's `when(cart.total())` and `doReturn(5).when(cart).total()`.
((method_invocation name: (_) @function arguments: (argument_list (method_invocation name: (_) @stub)))
  (#match? @function "^(when|given)$"))
((method_invocation name: (_) @function arguments: (argument_list (lambda_expression (method_invocation name: (_) @stub))))
  (#eq? @function "when"))
((method_invocation object: (method_invocation object: (_) name: (_) @function) name: (_) @stub)
  (#eq? @function "when"))

; A method that overrides the project's, or hides a static import.
(method_declaration name: (identifier) @stub)
(assignment_expression left: (field_access field: (_) @stub))
