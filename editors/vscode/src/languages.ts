// The languages that the server is told about.

/** Kernel IR, in which the server has hovers. JSON counts, since it may be a vyre descriptor. */
export const KERNEL_LANGUAGES = ["kir", "ptx", "json"];

/** What PTX is compiled from. These have servers of their own, and only get its findings. */
export const SOURCE_LANGUAGES = ["cuda-cpp", "cpp", "c", "python"];
