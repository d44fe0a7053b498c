//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// From firstCommonCall on, a system call has one number on every architecture.
const (
	firstCommonCall = 424
	commonCallNames = `
pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree move_mount fsopen fsconfig fsmount fspick
pidfd_open clone3 close_range openat2 pidfd_getfd faccessat2 process_madvise epoll_pwait2 mount_setattr quotactl_fd
landlock_create_ruleset landlock_add_rule landlock_restrict_self memfd_secret process_mrelease futex_waitv
set_mempolicy_home_node cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount
lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal setxattrat getxattrat listxattrat removexattrat
open_tree_attr file_getattr file_setattr listns rseq_slice_yield`
)

// callName returns the name that Linux has for a system call.
func callName(trap uintptr) string {
	list, place := ownCallNames, trap
	if trap >= firstCommonCall {
		list, place = commonCallNames, trap-firstCommonCall
	}
	for name := range strings.FieldsSeq(list) {
		if place == 0 && name != "-" {
			return name
		}
		place--
	}
	return fmt.Sprint("system call ", trap)
}

// NoteRefusal records that the caller cannot have what it asked for, once in each life. An errno
// has no room for a name.
func (k *Kernel) NoteRefusal(what string) {
	l := k.life()
	if !slices.Contains(l.refused, what) {
		l.refused = append(l.refused, what)
		l.host.NoteFault(what + " is not available in a simulation")
	}
}

// refusedArgument is the error of a call that is simulated, but not with what this describes.
type refusedArgument string

func refuseWith(format string, args ...any) error {
	return refusedArgument(fmt.Sprintf(format, args...))
}

func (a refusedArgument) Error() string { return string(a) }
func (refusedArgument) Unwrap() error   { return errNotSimulated }

// refusedName names a call that has been refused with err.
func (c call) refusedName(err error) string {
	if argument, ok := errors.AsType[refusedArgument](err); ok {
		return callName(c.trap) + " with " + argument.Error()
	}
	if slices.Contains(descriptorCalls, c.trap) && c.int(0) < firstDescriptor {
		return callName(c.trap) + " on a real socket"
	}
	return callName(c.trap)
}
