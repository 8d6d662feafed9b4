; Helix has no semantic tokens. These give each use of a name the colour of its declaration.

(block) @local.scope

(constant_declaration name: (_) @local.definition.constant)
(parameter_declaration name: (_) @local.definition.variable.parameter)
(buffer_declaration name: (_) @local.definition.variable.other.member)
(variable_declaration name: (_) @local.definition.variable)

[(identifier) (quoted_name)] @local.reference
