"""Makes a job's runs of what each log says, and joins the logs' accounts into attempts."""
