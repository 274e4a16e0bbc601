#!/bin/sh -e
# Runs once, in a scratch copy of this directory. Needs javac and go.
javac Mixed.java
GOCACHE=$PWD/go-cache CGO_ENABLED=0 go build -o mixed-go mixed.go
