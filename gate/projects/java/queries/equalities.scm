(binary_expression operator: "==" [(decimal_integer_literal) (decimal_floating_point_literal)] @literal)
((method_invocation name: (_) @method arguments: (argument_list (string_literal) @literal)) (#match? @method "^equals"))
((method_invocation object: (string_literal) @literal name: (_) @method) (#match? @method "^equals"))
(switch_label [(decimal_integer_literal) (string_literal)] @literal)
