name: Bug report
description: A search failed, or gave a wrong result
body:
  - type: textarea
    id: problem
    attributes:
      label: What happened, and what did you expect?
      description: Name your client and model, and give the error or the result.
    validations:
      required: true
  - type: textarea
    id: doctor
    attributes:
      label: Output of `agy-search doctor --live`
      description: It runs one real search. It hides keys, passwords, email addresses and your home directory.
      render: text
    validations:
      required: true
