"""Works off the saved runs, in one process or shared through PostgreSQL."""
