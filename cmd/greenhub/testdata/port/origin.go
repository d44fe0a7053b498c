package main

const origin = "the disk"
