(function_item name: (identifier) @name) @function
(const_item) @setting
