"""Standard errors, bias corrections and confidence intervals for the kernel estimate, on arrays.

Every method and bandwidth shares one corrected estimate: a local quadratic regression, on the state, of a response
that has no smoothing bias of order a². It chooses its own bandwidths at each state. An estimate's bias is its
distance from that.
"""
