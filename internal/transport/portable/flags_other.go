//go:build !unix

package portable

// These are Windows's MSG_TRUNC and MSG_CTRUNC.
const dataTruncated, controlTruncated = 0x100, 0x200
