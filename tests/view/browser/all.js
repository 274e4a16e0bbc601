// The tests that test_viewer.py runs, in one browser, in a directory that holds the recordings.
import "./viewer.test.js";
import "./timeline.test.js";
import "./navigation.test.js";
