// Compiled once for each instruction set, with SUREFOOT_KERNELS as its table's name and SUREFOOT_BYTES in a vector.
#include "learning/ppo.h"
#include "learning/soap.h"

namespace surefoot::learning {

extern const Kernels SUREFOOT_KERNELS{scratch_rows,  forward_task,    act,           actor_slopes,
                                      critic_slopes, weight_gradient, bias_gradient, soap_columns_in,
                                      soap_rows,     soap_columns_out};

}  // namespace surefoot::learning
