/* What is lost when `small` is added to `large`. In algebra, nothing. */
double lost(double large, double small) { return small - ((large + small) - large); }
