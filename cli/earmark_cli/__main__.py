from earmark_cli.main import app

app(prog_name="earmark")
