package kernel

// linkCount is the type of Stat_t's Nlink.
type linkCount = uint32

// legacyPathCall answers nothing: arm64 has only the calls that take a directory.
func (*process) legacyPathCall(call) (int64, error) { return 0, errNotFile }
