(binary_expression operator: ["==" "==="] [(number) (string)] @literal)
(switch_case value: [(number) (string)] @literal)
