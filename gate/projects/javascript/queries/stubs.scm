; `vi.spyOn(cart, "total").mockReturnValue(5)`. A spy that is told nothing still calls the real function.
((call_expression
  function: (member_expression
    object: (call_expression arguments: (arguments (_) . (string) @stub))
    property: (_) @method))
  (#match? @method "^mock(Return|Resolved|Rejected|Implementation)"))

; `total.mockReturnValue(5)`, `vi.mocked(total).mockReturnValue(5)` and `(total as Mock).mockReturnValue(5)`.
((call_expression
  function: (member_expression
    object: [
      (identifier) @stub
      (member_expression property: (_) @stub)
      (call_expression arguments: (arguments . [(identifier) @stub (member_expression property: (_) @stub)] .))
      (parenthesized_expression (as_expression . [(identifier) @stub (member_expression property: (_) @stub)]))
    ]
    property: (_) @method))
  (#match? @method "^mock(Return|Resolved|Rejected|Implementation)"))

; sinon, testdouble and node:test.
((call_expression function: (member_expression property: (_) @method) arguments: (arguments . (_) . (string) @stub))
  (#match? @method "^(stub|replace|replaceProperty|method|getter)$"))

; A function put in the place of another, also in the factory of a mocked module.
(assignment_expression left: (member_expression property: (_) @stub))
(function_declaration name: (_) @stub)
(variable_declarator name: (identifier) @stub value: [(arrow_function) (function_expression)])
(method_definition name: (property_identifier) @stub)
(pair key: (property_identifier) @stub value: [(arrow_function) (function_expression)])
((pair key: (property_identifier) @stub value: (call_expression) @value) (#match? @value "^(jest|vi|mock|sinon)[.]"))
((variable_declarator name: (identifier) @stub value: (call_expression) @value) (#match? @value "^(jest|vi|mock)[.]fn"))
