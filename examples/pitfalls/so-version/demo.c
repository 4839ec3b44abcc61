const char *version(void) { return "1.2.3"; }
