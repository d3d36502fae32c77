"""The pages, in working order. Each is loaded when it is first needed."""

# Title, icon, and the class in the package that is named like the title.
PAGES = (
    ("Data", "chart-line", "DataPage"),
    ("Train", "school-outline", "TrainPage"),
    ("Validate", "check-decagram-outline", "ValidatePage"),
    ("Compare", "scale-balance", "ComparePage"),
    ("Studies", "flask-outline", "StudiesPage"),
    ("Dynamics", "chart-bell-curve-cumulative", "DynamicsPage"),
    ("Control", "tune", "ControlPage"),
)
