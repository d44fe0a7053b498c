// Package explore tests what greenhub explore finds, on small programs that each have one bug.
package explore
