"""`leafscope serve`: the jobs and their records in a browser, and over HTTP."""
