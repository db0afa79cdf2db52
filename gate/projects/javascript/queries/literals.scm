[(comment) (string) (template_string) (regex)] @literal
