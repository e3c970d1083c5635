"""What an account shows: its status, its track record, its report and its lists of orders."""
