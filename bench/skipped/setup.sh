#!/bin/sh
# Nothing to build.
