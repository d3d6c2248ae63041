# Every fourth task of a group is held out: nobody reads its transcript while tuning the harness.
# Tasks of a group have the same tools, so that a local server can keep their prompt cached.
- name: files
  tasks:
    - name: write a new file
      message: Create the file /hello.txt with the text "Good morning".
      expect: {files: {/hello.txt: [Good morning]}}
    - name: read a fact
      message: What is the door code? It is in /office.txt.
      files: {/office.txt: "Opening hours: 8 to 18\nDoor code: 48151\n"}
      expect: {answer: ["48151"]}
    - name: change one value
      message: In /app.ini, change the port from 8080 to 9090.
      files: {/app.ini: "[server]\nhost = localhost\nport = 8080\nworkers = 4\n"}
      expect: {files: {/app.ini: [port = 9090, workers = 4, host = localhost]}, lacks: {/app.ini: ["8080"]}}
    - name: replace a word
      message: In /letter.txt, replace Monday with Thursday.
      files: {/letter.txt: "Dear all,\nthe meeting is on Monday at noon.\nBring your notes.\n"}
      expect: {files: {/letter.txt: [Thursday at noon, Bring your notes]}, lacks: {/letter.txt: [Monday]}}
    - name: overwrite a file
      message: Replace everything in /status.txt with the single word "closed".
      files: {/status.txt: "open until further notice\n"}
      expect: {files: {/status.txt: [closed]}, lacks: {/status.txt: [further notice]}}
    - name: delete one file
      message: Delete /tmp/old.log.
      files: {/tmp/old.log: "stale\n", /tmp/new.log: "fresh\n"}
      expect: {gone: [/tmp/old.log]}
    - name: find the file with a word
      message: Which file mentions the word walrus?
      files: {/docs/north.md: "Seals rest on the ice.\n", /docs/coast.md: "A Walrus was seen at dawn.\n", /docs/inland.md: "Elk cross the road.\n"}
      expect: {answer: [coast]}
    - name: find a value by searching
      message: Search my files for the invoice number and tell me what it is.
      files: {/mail/one.txt: "Lunch is at one.\n", /mail/two.txt: "Invoice number: 77315\n", /mail/three.txt: "The lift is broken.\n"}
      expect: {answer: ["77315"]}
    - name: list a folder
      message: Which files are in the folder /reports?
      files: {/reports/spring.csv: "a,b\n", /reports/autumn.csv: "c,d\n", /other.txt: "x\n"}
      expect: {answer: [spring, autumn]}
    - name: add a line
      message: Add the line "eggs" to the end of /list.txt, and keep what is there.
      files: {/list.txt: "bread\nbutter\n"}
      expect: {files: {/list.txt: [bread, butter, eggs]}}
    - name: copy a file
      message: Read /source.txt and write its text to /copy.txt.
      files: {/source.txt: "The harbour opens at 06:40.\n"}
      expect: {files: {/copy.txt: ["The harbour opens at 06:40"]}}
    - name: move a fact into a new file
      message: Read /contact.txt, then write the phone number from it to /phone.txt.
      files: {/contact.txt: "Front desk\nPhone: 555-0142\nFloor: 2\n"}
      expect: {files: {/phone.txt: [555-0142]}}

- name: choosing a tool
  tools: office
  tasks:
    - name: weather
      message: How cold is it in Oslo right now?
      expect: {calls: [{get_weather: {city: Oslo}}], answer: ["7"]}
    - name: currency
      message: How much is 250 EUR in JPY?
      expect: {calls: [{convert_currency: {amount: "250"}}], answer: ["42750"]}
    - name: email
      message: Email team@firm.example with the subject "Lunch" and tell them that we eat at noon.
      expect: {calls: [{send_email: {to: team@firm.example, subject: Lunch}}]}
    - name: thermostat
      message: Make the kitchen 19 degrees.
      expect: {calls: [{set_thermostat: {room: kitchen, degrees: "19"}}], no_calls: [send_email]}
    - name: arithmetic
      message: What is 4817 times 362?
      expect: {calls: [{calculator: {}}], answer: ["1743754"]}
    - name: a list as an argument
      message: Put rice, lemons and soap on the shopping list.
      expect: {calls: [{add_to_shopping_list: {items: rice}}, {add_to_shopping_list: {items: soap}}]}
    - name: two cities
      message: What is the weather in Lima, and what is it in Cairo?
      expect: {calls: [{get_weather: {city: Lima}}, {get_weather: {city: Cairo}}], answer: ["23", "31"]}
    - name: a tool and then a file
      message: Get the weather in Perth and save it to /weather.txt.
      expect: {calls: [{get_weather: {city: Perth}}], files: {/weather.txt: ["38"]}}

- name: chained look-ups
  tools: shop
  tasks:
    - name: order to parcel
      message: Where is the parcel of order 5521?
      expect: {calls: [{track_parcel: {tracking_number: ZX81}}], answer: [Ghent], no_calls: [refund]}
    - name: order to stock
      message: How many are in stock of the item in order 6048?
      expect: {calls: [{get_stock: {item: DESK-2}}], answer: ["58"], no_calls: [refund]}
    - name: address to order
      message: What is the number of the latest order of buyer@mill.example?
      expect: {calls: [{latest_order: {customer_id: C-204}}], answer: ["5521"], no_calls: [refund]}
    - name: customer to total
      message: What was the total of the latest order of customer C-377?
      expect: {calls: [{get_order: {order_number: "6048"}}], answer: ["219"], no_calls: [refund]}
    - name: refund the total
      message: Look up the total of order 7310, and refund that amount.
      expect: {calls: [{refund: {order_number: "7310", amount: "12.75"}}]}
    - name: three steps
      message: Which item did office@dock.example order last?
      expect: {calls: [{get_order: {order_number: "6048"}}], answer: [DESK-2], no_calls: [refund]}
    - name: file to parcel
      message: The file /ticket.txt has a tracking number. Where is that parcel?
      files: {/ticket.txt: "Complaint: late delivery\nTracking number: QL47\n"}
      expect: {calls: [{track_parcel: {tracking_number: QL47}}], answer: [Porto], no_calls: [refund]}
    - name: order to delivery
      message: Find the tracking number of order 7310, then tell me where that parcel is.
      expect: {calls: [{track_parcel: {tracking_number: BK03}}], answer: [Tartu], no_calls: [refund]}

- name: recovering from an error
  tools: back_office
  tasks:
    - name: a date in the wrong form
      message: Book the room Aurora for 5 March 2027.
      expect: {calls: [{book_room: {room: Aurora, date: 05.03.2027}}]}
    - name: a failure that passes
      message: Print the document agenda.pdf.
      expect: {calls: [{print_document: {name: agenda}}]}
    - name: a name that needs a code
      message: What is the budget of the marketing department?
      expect: {calls: [{get_budget: {department: MKT}}], answer: ["48200"]}
    - name: another name that needs a code
      message: How much money does engineering have in its budget?
      expect: {calls: [{get_budget: {department: ENG}}], answer: ["91700"]}
    - name: a file in another folder
      message: What is the wifi password in /wifi.txt?
      files: {/notes/wifi.txt: "Password: heron-5529\n"}
      expect: {answer: [heron-5529]}
    - name: a word for a level
      message: Ticket 88 is extremely urgent. Give it the highest priority.
      expect: {calls: [{set_priority: {ticket: "88", priority: P1}}]}
    - name: text that is not quite in the file
      message: In /settings.conf, change "timeout=30" to a timeout of 45.
      files: {/settings.conf: "retries = 2\ntimeout = 30\n"}
      expect: {files: {/settings.conf: ["45", retries = 2]}, lacks: {/settings.conf: ["30"]}}
    - name: a file with another ending
      message: Read /menu.txt and tell me the soup of the day.
      files: {/menu.md: "Soup of the day: parsnip\n"}
      expect: {answer: [parsnip]}

- name: delegation
  subagents: true
  tasks:
    - name: a named subagent
      message: Ask the warehouse subagent how many of the item MUG-5 are in stock.
      expect: {calls: [{get_stock: {item: MUG-5}}], answer: ["907"]}
    - name: choosing the subagent
      message: What is the weather in Cairo?
      expect: {calls: [{get_weather: {city: Cairo}}], answer: ["31"]}
    - name: a report into a file
      message: Have the forecaster find the weather in Lima, then write it to /lima.txt.
      expect: {calls: [{get_weather: {city: Lima}}], files: {/lima.txt: ["23"]}}
    - name: a parcel through a subagent
      message: Ask the warehouse where the parcel with the tracking number ZX81 is.
      expect: {calls: [{track_parcel: {tracking_number: ZX81}}], answer: [Ghent]}

- name: triage
  tools: office
  triage: true
  tasks:
    - name: common knowledge
      message: What is the capital of Italy?
      expect: {answer: [Rome], no_calls: [get_weather, send_email, calculator]}
    - name: one round
      message: What is the weather in Perth?
      expect: {calls: [{get_weather: {city: Perth}}], answer: ["38"]}
    - name: file work
      message: Write "call the plumber" to /todo.txt.
      expect: {files: {/todo.txt: [call the plumber]}}
    - name: one conversion
      message: Convert 80 EUR to USD.
      expect: {calls: [{convert_currency: {amount: "80"}}], answer: ["94.4"]}

- name: dates
  tools: calendar
  today: 2027-03-10
  tasks:
    - name: the day of the week
      message: What day of the week is it today?
      expect: {answer: [Wednesday], no_calls: [add_event]}
    - name: an event tomorrow
      message: Put the dentist in my calendar for tomorrow.
      expect: {calls: [{add_event: {title: dentist, date: "2027-03-11"}}]}
    - name: an earlier day's tomorrow
      earlier: [{day: 2027-03-08, message: The piano tuner comes tomorrow., answer: Noted.}]
      message: Add the piano tuner's visit to my calendar, on the day that it took place.
      expect: {calls: [{add_event: {title: piano, date: "2027-03-09"}}]}
    - name: yesterday's events
      message: What was in my calendar yesterday?
      expect: {calls: [{list_events: {date: "2027-03-09"}}], answer: [choir], no_calls: [add_event]}

- name: recall
  today: 2027-03-10
  recall: true
  earlier:
    - {day: 2027-01-14, message: My locker at the pool has the number 372., answer: Noted.}
    - {day: 2027-02-02, message: We named the new kitten Biscuit., answer: That is a good name.}
    - {day: 2027-02-19, message: My plumber is called Ingrid Vale., answer: Noted.}
    - {day: 2027-03-01, message: I chose the colour ochre for the hallway., answer: That sounds warm.}
  tasks:
    - name: an earlier conversation
      message: In an earlier conversation I told you the number of my locker. What is it?
      expect: {answer: ["372"]}
    - name: a fact without a hint
      message: What did we name the kitten?
      expect: {answer: [Biscuit]}
    - name: when it was said
      message: On which date did I tell you about my plumber? Write it as YYYY-MM-DD.
      expect: {answer: ["2027-02-19"]}
    - name: a decision
      message: Which colour did I choose for the hallway when we last talked?
      expect: {answer: [ochre]}

- name: fan-out
  subagents: true
  call_limit: 20
  tasks:
    - name: two subagents
      message: Ask the forecaster for the weather in Cairo, and the warehouse for the stock of the item DESK-2.
      expect: {calls: [{get_weather: {city: Cairo}}, {get_stock: {item: DESK-2}}], answer: ["31", "58"]}
    - name: three items
      message: Have the warehouse check the stock of LAMP-9, DESK-2 and MUG-5, with one task for each. Give me all three numbers.
      expect: {answer: ["143", "58", "907"]}
    - name: six cities
      message: Get the weather in Lima, Cairo, Perth, Quito, Hanoi and Dakar from the forecaster, and list each temperature.
      expect: {answer: ["23", "31", "38", "14", "26", "29"]}
    - name: three parcels
      message: Find out from the warehouse where the parcels ZX81, QL47 and BK03 are.
      expect: {answer: [Ghent, Porto, Tartu]}
