(kernel body: (_) @function.inside) @function.around

(arguments ((_) @parameter.inside . ","? @parameter.around) @parameter.around)

(comment) @comment.inside
(comment)+ @comment.around
